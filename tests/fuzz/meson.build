# run.py makes a build with libFuzzer. Any other build runs the seeds through the targets as a test.
with_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
rapidjson = dependency('RapidJSON')

fuzz_seeds = custom_target(
  'seeds',
  input: files(
    'traces/2021.json',
    'traces/lanes.json',
    'traces/lax.txt',
    'traces/model.json',
    'traces/step.json',
    'traces/waits.json',
    '../analysis/cases/node.pt.trace.zip',
    '../analysis/cases/one-stream-queued.json.gz',
    '../analysis/cases/slow-data-loader.json',
  ),
  output: 'seeds',
  command: [executable('make_seeds', 'make_seeds.cpp', dependencies: importers), '@OUTPUT@', '@INPUT@'],
  build_by_default: true,
)

recording_input = declare_dependency(
  link_with: static_library('recording_input', 'recording_input.cpp', dependencies: writers),
)

fuzz_targets = {
  'answers': [recording_input, report, live, reading, rapidjson],
  'block': [writers],
  'buffer': [collectors, writers, cuda_headers],
  'file': [importers, model],
  'frames': [collectors],
  'kineto': [importers, rapidjson],
  'nsys': [importers, model],
  'options': [reading],
  'payload': [collectors, rapidjson],
  'recording': [recording_input, exporters, rapidjson],
  'request': [writers, declare_dependency(sources: files('../../inject/windows/schedule.cpp'))],
  'system': [collectors, declare_dependency(sources: files('../../inject/triggers/dynolog_messages.cpp'))],
}
foreach name, dependencies : fuzz_targets
  fuzzer = executable(
    name + '_fuzzer',
    name + '_fuzzer.cpp',
    with_libfuzzer ? [] : 'replay_main.cpp',
    dependencies: dependencies,
    link_args: with_libfuzzer ? '-fsanitize=fuzzer' : [],
  )
  has_own_seeds = import('fs').is_dir('texts' / name)
  inputs = [has_own_seeds ? meson.current_source_dir() / 'texts' / name : fuzz_seeds.full_path() / name]
  if import('fs').is_dir('regressions' / name)
    inputs += meson.current_source_dir() / 'regressions' / name
  endif
  if not with_libfuzzer
    test(name + '-seeds', fuzzer, args: inputs, depends: fuzz_seeds, suite: 'fuzz', timeout: 600)
  endif
endforeach
