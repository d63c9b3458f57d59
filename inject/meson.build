# It needs only glibc: a shared libstdc++ of ours would be the one that PyTorch then has to use.
libtrace = shared_library(
  'trace',
  'attribution.cpp',
  'control.cpp',
  'disk_writer.cpp',
  'dynolog.cpp',
  'entry_points.cpp',
  'facts.cpp',
  'gpu_source.cpp',
  'helper_process.cpp',
  'job_environment.cpp',
  'messages.cpp',
  'missed_start.cpp',
  'other_clients.cpp',
  'recorder.cpp',
  'segment_store.cpp',
  'thread_names.cpp',
  'trace_export.cpp',
  'tracer.cpp',
  'windows.cpp',
  dependencies: [collectors, dependency('libzstd', static: true)],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: [
    '-static-libstdc++',
    '-static-libgcc',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,--exclude-libs,ALL',
    '-Wl,--gc-sections',
    # Our threads and exit handlers outlive a dlclose by the driver or NVTX.
    '-Wl,-z,nodelete',
  ],
  link_depends: 'exports.map',
  install: true,
  install_dir: install_root / private_folder,
)
install_data('gputape.h', install_dir: install_root / 'include')
configure_file(
  input: 'gputape.pc.in',
  output: 'gputape.pc',
  configuration: {'version': meson.project_version(), 'private_folder': private_folder},
  install_dir: install_root / 'lib' / 'pkgconfig',
)
