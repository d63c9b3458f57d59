catch2 = dependency('catch2', version: '>=2.13')
catch2_main = declare_dependency(
  # Unoptimised, because Catch2 v2 compiles its whole implementation into this one file.
  link_with: static_library(
    'catch2_main',
    'main.cpp',
    dependencies: catch2,
    override_options: ['optimization=0', 'debug=false'],
  ),
  dependencies: catch2,
  include_directories: project_includes,
)

# One program for each part: its sources, and what they test.
unit_tests = {
  'segment': [files('segment_decoder_test.cpp', 'segment_round_trip_test.cpp'), writers],
  'timeline': [files('timeline_test.cpp'), timeline],
  'kineto': [
    files('kineto_file_test.cpp', 'kineto_json_test.cpp', 'kineto_trace_test.cpp'),
    kineto_import,
  ],
}

foreach name, parts : unit_tests
  test(
    name,
    executable(
      name + '_test',
      parts[0],
      dependencies: [catch2_main, parts[1]],
      override_options: ['optimization=0'],
    ),
    suite: 'unit',
    timeout: 600,
  )
endforeach
