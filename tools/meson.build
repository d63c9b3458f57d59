subdir('kineto')

timeline_sources = files(
  'recording/clock_map.cpp',
  'recording/ending.cpp',
  'recording/process_index.cpp',
  'recording/recording.cpp',
  'recording/segment_file.cpp',
  'timeline/annotations.cpp',
  'timeline/canvas.cpp',
  'timeline/demangler.cpp',
  'timeline/draw.cpp',
  'timeline/gpu_side.cpp',
  'timeline/host_side.cpp',
  'timeline/lanes.cpp',
  'timeline/occupancy.cpp',
  'timeline/recent_calls.cpp',
  'timeline/record_stream.cpp',
  'timeline/shapes.cpp',
  'timeline/stored_args.cpp',
  'timeline/timeline.cpp',
  'words.cpp',
)
timeline_dependencies = [writers, cuda_headers, cpp.find_library('iberty'), dependency('RapidJSON')]
timeline = declare_dependency(
  link_with: static_library('timeline', timeline_sources, dependencies: timeline_dependencies),
  dependencies: timeline_dependencies,
)

gputape = executable(
  'gputape',
  'convert.cpp',
  'findings.cpp',
  'import.cpp',
  'info.cpp',
  'job.cpp',
  'lib.cpp',
  'main.cpp',
  'output_file.cpp',
  'run.cpp',
  'trace_files.cpp',
  cpp_args: '-DGPUTAPE_LIBRARY_FOLDER="@0@"'.format('..' / get_option('libdir')),
  dependencies: [timeline, kineto_import, dependency('CLI11'), dependency('libisal')],
  install: true,
)
