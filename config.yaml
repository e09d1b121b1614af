# Every default. To change one, put the same key in ~/.config/ibid/config.yaml.

# --- The model. With neither a provider nor a base URL, nothing leaves the machine.

provider: null # a name from `providers` below
model: null # else the provider's default, else the first that the server lists
base_url: null # alone, it means any OpenAI-compatible server
api_key: null # else the provider's key variable
protocol: auto # native tool calls, text, or auto: native until the server refuses
temperature: null # sent only when set, because several models refuse it
system_prompt: null # replaces prompts/system.md

# --- Limits. A repository's own .ibid/config.yaml may set these and `ignore`.

input_limit: 20000 # characters in a question; 0 is no limit
max_steps: 10 # requests with tools, before the model must answer
context_tokens: null # the model's window; else the provider's, else that of `custom`
max_files: 100000 # a larger tree is refused
max_file_bytes: 2000000 # a larger file is left out of the index
max_index_bytes: 400000000 # more text than this is refused

timeout_seconds: 300 # how long a server may stay silent; a CPU needs minutes for a long prompt

# --- Files, in .gitignore syntax. `ignore` outranks a .gitignore, which outranks `skip`.

ignore: []
skip:
  - node_modules/
  - bower_components/
  - /vendor/
  - Pods/
  - .venv/
  - venv/
  - site-packages/
  - __pycache__/
  - .*_cache/
  - .tox/
  - .gradle/
  - .next/
  - .nuxt/
  - .terraform/
  - .yarn/
  - dist/
  - build/
  - target/
  - "!**/src/**/build/" # under src/, these two are names of packages
  - "!**/src/**/target/"

# --- Dense embeddings, beside the hashed ones. The repository's text goes to this server too.
#
# embedding:
#   provider: ollama # or base_url, and api_key if the provider's variable is not set
#   model: embeddinggemma
#   rerank_url: http://localhost:8081/v1/rerank # optional, with or without the lines above
#   rerank_model: bge-reranker

embedding: null

# --- Providers. A row of your own, or a field that you add to one of these, needs no code.
#
# base_url        the part before /chat/completions
# api             openai (the default) or ollama
# key_env         the variable that holds the key; url_env and model_env likewise
# needs_key       whether to refuse to start without one
# model           the default model
# context_tokens  the window that ibid keeps within
# body            fields added to each request; null removes one of ibid's
# assistant       fields that each assistant turn must carry, if the model sent none
# embedding_batch how many texts one request may embed

providers:
  custom:
    context_tokens: 32768
    embedding_batch: 32
  openai:
    base_url: https://api.openai.com/v1
    key_env: OPENAI_API_KEY
    url_env: OPENAI_BASE_URL
    model_env: OPENAI_MODEL
    needs_key: true
    model: gpt-6-luna
    context_tokens: 128000
    embedding_batch: 256
