name: conformance
driver: mcp_external
tools:
  - test_simple_text
  - test_image_content
  - test_audio_content
  - test_embedded_resource
  - test_multiple_content_types
  - test_error_handling
  - json_schema_2020_12_tool
