project(
  'gputape',
  'cpp',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments('-DGPUTAPE_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')
project_includes = include_directories('.')
threads = dependency('threads')
dl = cpp.find_library('dl', required: false)

python = import('python').find_installation(pure: true)
builds_tests = get_option('tests') and not get_option('wheel')
builds_unit_tests = builds_tests and not meson.is_cross_build()

# All at once, each with its package on Debian and Ubuntu.
missing = []
foreach name, package : {
  'CLI11': 'libcli11-dev',
  'fmt': 'libfmt-dev',
  'libdw': 'libdw-dev',
  'libisal': 'libisal-dev',
  'libzstd': 'libzstd-dev',
  'sqlite3': 'libsqlite3-dev',
}
  if not dependency(name, required: false).found()
    missing += package
  endif
endforeach
foreach header, package : {
  'libiberty/demangle.h': 'libiberty-dev',
  'protozero/version.hpp': 'libprotozero-dev',
  'utf8.h': 'libutfcpp-dev',
}
  if not cpp.has_header(header)
    missing += package
  endif
endforeach
foreach name, package : {'RapidJSON': 'rapidjson-dev', 'catch2': 'catch2', 'zlib': 'zlib1g-dev'}
  if builds_unit_tests and not dependency(name, required: false).found()
    missing += package
  endif
endforeach
if missing.length() != 0
  error('Libraries are missing. On Debian or Ubuntu: apt-get install pkg-config ' + ' '.join(missing))
endif

# The product needs only CUDA's headers; the tests need a whole toolkit.
search_environment = environment()
search_environment.prepend('PYTHONPATH', meson.project_source_root())
toolkit_search = run_command(
  [python, '-B', '-m', 'scripts.toolkit', builds_tests ? 'all' : 'headers', get_option('toolkit')],
  env: search_environment,
  check: false,
)
if toolkit_search.returncode() != 0
  error(toolkit_search.stderr().strip())
endif
toolkit = toolkit_search.stdout().strip().split('\n')
cuda_home = toolkit[0]
cuda_include_args = []
foreach line : range(2, toolkit.length())
  cuda_include_args += ['-isystem', toolkit[line]]
endforeach
# Nothing that we ship links a CUDA library.
cuda_headers = declare_dependency(compile_args: cuda_include_args)

# A wheel is laid out like any other installation: pip unpacks its data at the prefix. The command
# and the library find each other by these relative places, so either kind can be moved.
install_root = get_option('wheel') ? get_option('datadir') : ''
private_folder = 'lib' / 'gputape'

subdir('common')
subdir('writers')
subdir('collectors')
subdir('inject')
subdir('tools')
subdir('python/gputape')

if builds_tests
  nvcc = find_program(cuda_home / 'bin' / 'nvcc')
  cuda_library_folder = meson.get_external_property('cuda_libraries', toolkit[1])
  subdir('tests')
  subdir('examples')
endif
