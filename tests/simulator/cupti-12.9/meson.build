shared_library('cupti', kwargs: cupti_options['12.9'])
