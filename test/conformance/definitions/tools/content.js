// The tools that the scenarios call by name.
import { defineTool, ToolError, z } from 'belay-harness';

const text = { type: 'text', text: 'This is a simple text response for testing.' };
const image = {
  type: 'image',
  mimeType: 'image/png',
  data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==',
};
const audio = {
  type: 'audio',
  mimeType: 'audio/wav',
  data: 'UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA==',
};
const resource = {
  type: 'resource',
  resource: {
    uri: 'test://embedded-resource',
    mimeType: 'text/plain',
    text: 'This is an embedded resource.',
  },
};

function tool(name, execute) {
  return defineTool({
    name,
    description: `The fixture ${name}.`,
    effect: 'read',
    input: z.object({}),
    execute,
  });
}

export default [
  tool('test_simple_text', () => [text]),
  tool('test_image_content', () => [image]),
  tool('test_audio_content', () => [audio]),
  tool('test_embedded_resource', () => [resource]),
  tool('test_multiple_content_types', () => [text, image, resource]),
  tool('test_error_handling', () => {
    throw new ToolError('This tool intentionally returns an error for testing');
  }),
];
