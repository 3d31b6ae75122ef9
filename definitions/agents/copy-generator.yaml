name: copy-generator
description: >-
  Writes a subject line and a short message for the offer in the request.
  Needs no input; {"audience": "gold members"} says who will read it.
driver: one_shot # no tools and one model call, or two if the first reply does not fit `output`

input:
  type: object
  properties: { audience: { type: string, maxLength: 60, description: Who will read it. } }
  additionalProperties: false

instructions: Write one email for a loyalty programme, about the offer in the request. Keep to `brand_voice`.
context:
  - { name: brand_voice, file: context/brand-voice.md } # pinned, so an edit makes a new version

output:
  type: object
  required: [subject, body]
  properties:
    subject: { type: string, minLength: 1, maxLength: 60 }
    body: { type: string, minLength: 1, maxLength: 400 }
  additionalProperties: false
