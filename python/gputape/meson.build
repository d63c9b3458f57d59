module_sources = files(
  '__init__.py',
  '_extras.py',
  '_library.py',
  '_options.py',
  '_parquet.py',
  '_results.py',
  '_serve.py',
  '_sql.py',
  '_store.py',
  '_tasks.py',
  '_upload.py',
  '_view.py',
  'py.typed',
  'recordings.py',
  'spark.py',
)
python.install_sources(module_sources, subdir: 'gputape')

# The command's own copy, so that it can use any Python that has DuckDB or s3fs.
install_data(module_sources, install_dir: install_root / private_folder / 'gputape')
foreach source : module_sources
  import('fs').copyfile(source)
endforeach
