shared_library('cupti', kwargs: cupti_options['13.2'])
