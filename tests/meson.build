subdir('unit')
subdir('simulator')
subdir('programs')
