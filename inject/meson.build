# It needs only glibc: a shared libstdc++ of ours would be the one that PyTorch then has to use.
libtrace = shared_library(
  'trace',
  'disk_writer.cpp',
  'entry_points.cpp',
  'facts.cpp',
  'job_environment.cpp',
  'messages.cpp',
  'missed_start.cpp',
  'other_clients.cpp',
  'recorder.cpp',
  'segment_hook.cpp',
  'segment_store.cpp',
  'thread_names.cpp',
  'tracer.cpp',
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
)
