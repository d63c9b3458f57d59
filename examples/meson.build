foreach name : ['pipeline', 'server']
  executable(
    name,
    custom_target(
      input: name + '.cu',
      output: name + '.o',
      depfile: name + '.d',
      command: nvcc_compile,
    ),
    dependencies: shared_cudart,
    build_rpath: cuda_library_folder,
    link_language: 'cpp',
  )
endforeach
