kineto_sources = files(
  'block_spool.cpp',
  'decimal.cpp',
  'event.cpp',
  'event_importer.cpp',
  'gpu_records.cpp',
  'header.cpp',
  'import_trace.cpp',
  'json_reader.cpp',
  'omissions.cpp',
  'raw_members.cpp',
  'trace_file.cpp',
  'trace_reader.cpp',
  'track_label.cpp',
  'tracks.cpp',
)
kineto_dependencies = [writers, dependency('fmt'), dependency('libisal')]
kineto_import = declare_dependency(
  link_with: static_library('kineto_import', kineto_sources, dependencies: kineto_dependencies),
  dependencies: kineto_dependencies,
)
