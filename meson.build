project(
  'gputape',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments('-DGPUTAPE_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')
project_includes = include_directories('.')
threads = dependency('threads')
dl = cpp.find_library('dl', required: false)

python = find_program('python3')
toolkit_search = run_command(
  [python, '-B', '-m', 'scripts.toolkit', get_option('toolkit')],
  env: {'PYTHONPATH': meson.project_source_root()},
  check: false,
)
if toolkit_search.returncode() != 0
  error(toolkit_search.stderr().strip())
endif
toolkit = toolkit_search.stdout().strip().split('\n')
cuda_home = toolkit[0]
nvcc = find_program(toolkit[1])
cuda_library_folder = toolkit[2]
cuda_include_args = []
foreach line : range(3, toolkit.length())
  cuda_include_args += ['-isystem', toolkit[line]]
endforeach
# Headers only: nothing that we ship links a CUDA library.
cuda_headers = declare_dependency(compile_args: cuda_include_args)

subdir('common')
subdir('writers')
subdir('collectors')
subdir('inject')
subdir('tools')
subdir('tests')
subdir('examples')
