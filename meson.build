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

nvcc = find_program('nvcc')
cuda_home = import('fs').parent(import('fs').parent(nvcc.full_path()))
# Headers only: nothing that we ship links a CUDA library.
cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_home / 'include'])

subdir('writers')
subdir('collectors')
subdir('inject')
subdir('tools')
subdir('tests')
