pipeline_object = custom_target(
  input: 'pipeline.cu',
  output: 'pipeline.o',
  depfile: 'pipeline.d',
  command: nvcc_compile,
)
executable(
  'pipeline',
  pipeline_object,
  dependencies: shared_cudart,
  build_rpath: cuda_library_folder,
  link_language: 'cpp',
)
