import { pin } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { sectionsOf } from './sections.ts';

test('each text has a section with its own lines, and is not repeated in the settings', () => {
  const skill = (name) => ({
    name,
    description: '',
    instructions: `${name}\nTEXT`,
    files: [{ path: 'a.md', text: 'TEXT\u202e' }],
  });
  const sections = sectionsOf({
    ...pin().definition,
    instructions: 'Own\nTEXT',
    skills: [skill('tone')],
    workflow: [{ name: 'first', instructions: 'Staged\nTEXT', skill: skill('plan'), verify: [] }],
    context: [{ kind: 'file', name: 'voice', file: 'voice.md', text: 'Warm\nTEXT' }],
  });
  expect(Object.fromEntries(sections)).toEqual({
    Instructions: 'Own\nTEXT',
    'Skill tone': 'tone\nTEXT',
    'Skill tone: a.md': 'TEXT\\u202e',
    'Stage first': 'Staged\nTEXT',
    'Skill plan': 'plan\nTEXT',
    'Skill plan: a.md': 'TEXT\\u202e',
    'File voice.md': 'Warm\nTEXT',
    Settings: expect.not.stringContaining('TEXT'),
  });
});
