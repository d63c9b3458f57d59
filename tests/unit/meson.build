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

kept_recordings = meson.project_source_root() / 'tests' / 'compatibility' / 'recordings'

# One program for each part: its sources, and what they test.
unit_tests = {
  'analysis': [
    files('analysis_test.cpp', 'device_test.cpp', 'light_test.cpp', 'live_test.cpp'),
    [live, exporters],
  ],
  'clock': [files('counter_clock_test.cpp'), []],
  'job': [
    files(
      '../../inject/entry/heap.cpp',
      '../../inject/windows/schedule.cpp',
      'buffer_pool_test.cpp',
      'hang_watch_test.cpp',
      'heap_test.cpp',
      'schedule_test.cpp',
      'step_counter_test.cpp',
      'threads_test.cpp',
      'vendor_names_test.cpp',
    ),
    [collectors, writers, cuda_headers],
  ],
  'segment': [files('segment_decoder_test.cpp', 'segment_round_trip_test.cpp'), writers],
  'timeline': [
    files(
      'collective_test.cpp',
      'fixtures_test.cpp',
      'joiner_test.cpp',
      'timeline_test.cpp',
      'user_files_test.cpp',
    ),
    exporters,
  ],
  'kineto': [
    files('kineto_file_test.cpp', 'kineto_json_test.cpp', 'kineto_trace_test.cpp'),
    [importers, dependency('zlib')],
  ],
}

foreach name, parts : unit_tests
  test(
    name,
    executable(
      name + '_test',
      parts[0],
      cpp_args: '-DKEPT_RECORDINGS="@0@"'.format(kept_recordings),
      dependencies: [catch2_main, parts[1]],
      override_options: ['optimization=0'],
    ),
    suite: 'unit',
    timeout: 600,
  )
endforeach
