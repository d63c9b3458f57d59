subdir('unit')
subdir('fuzz')
subdir('simulator')
subdir('programs')
subdir('gpu_check')

test(
  'end-to-end',
  python,
  args: ['-m', 'scripts.meson_pytest'],
  env: {'GPUTAPE_BUILD': meson.project_build_root()},
  workdir: meson.project_source_root(),
  suite: 'end-to-end',
  is_parallel: false,
  timeout: 3600,
)
