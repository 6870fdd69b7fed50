captures = meson.project_source_root() / 'test/data/captures'

unit_tests += {'wire': {
  'sources': files(
    'captures.cc', 'frames.cc',
    'address_test.cc', 'capture_test.cc', 'frame_test.cc', 'headers_test.cc', 'icrc_test.cc',
    'psn_test.cc', 'report_test.cc'),
  'dependencies': [
    wire_dep,
    # A disabler, so that the product still configures where only this library is missing.
    dependency('libpcap', required: get_option('tests'), disabler: true),
    declare_dependency(compile_args: '-DRONIC_CAPTURES="@0@"'.format(captures)),
  ],
}}
