models:
  default:
    model: ${OPENAI_MODEL:-}
    baseUrl: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    apiKey: ${OPENAI_API_KEY:-}
    standIn: ./stand-ins/index.ts # a script that answers while OPENAI_MODEL is empty

# Shared by every run of every agent that spends from them.
budgets:
  coupons: { limit: 100, per: day } # dollars
  offers: { limit: 1, per: month } # spent with a member's id as the key, so each member has one
