models:
  default:
    model: ${OPENAI_MODEL:-}
    baseUrl: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    apiKey: ${OPENAI_API_KEY:-}
    standIn: ./stand-in.ts # a script that answers while OPENAI_MODEL is empty
