zstd = dependency('libzstd')

# The only part of writers/ that libtrace.so links. Its user picks the static or the shared zstd.
segment_encoder_library = static_library(
  'segment_encoder',
  'segment/block_encoder.cpp',
  'segment/folders.cpp',
  'segment/format.cpp',
  'segment/segment_writer.cpp',
  'segment/table_columns.cpp',
  include_directories: project_includes,
  dependencies: [common, zstd.partial_dependency(compile_args: true)],
  gnu_symbol_visibility: 'inlineshidden',
)

writers_sources = files(
  'arrow/batch.cpp',
  'chrome/chrome_writer.cpp',
  'chrome/json_text.cpp',
  'perfetto/packet_stream.cpp',
  'perfetto/perfetto_writer.cpp',
  'segment/block_decoder.cpp',
  'trace/slices.cpp',
  'trace/utf8.cpp',
)
# The reader library needs these as position-independent code, in which GCC would otherwise inline
# no function that has a symbol.
inlining = declare_dependency(compile_args: '-fno-semantic-interposition')
writers_dependencies = [common, zstd, dependency('fmt'), inlining]
writers = declare_dependency(
  link_with: [
    static_library(
      'writers',
      writers_sources,
      include_directories: project_includes,
      dependencies: writers_dependencies,
    ),
    segment_encoder_library,
  ],
  include_directories: project_includes,
  dependencies: writers_dependencies,
)
