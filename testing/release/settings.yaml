# Every key of release 1.0.0 has a value here, because a null would pass without being checked.
provider: own
model: chosen
base_url: http://127.0.0.1:PORT/v1
api_key: made-up-key
protocol: native
temperature: 0.5
system_prompt: Answer like a librarian.
timeout_seconds: 30
input_limit: 5000
max_steps: 4
context_tokens: 20000
max_files: 1000
max_file_bytes: 100000
max_index_bytes: 1000000
commands: [npm test, git diff]
command_seconds: 30
check: npm test
max_repairs: 1
inferred_checks:
  - { file: Makefile, holding: "test:", command: make test }
ignore: ["*.log"]
skip: [guide.md]
converters:
  memo: [cat, "{file}"]
  png: []
converter_seconds: 30
embedding:
  provider: own
  base_url: http://127.0.0.1:PORT/v1
  api_key: made-up-key
  model: meaning
  rerank_url: http://127.0.0.1:PORT/v1/rerank
  rerank_model: order
providers:
  own:
    base_url: http://127.0.0.1:PORT/v1
    api: openai
    key_env: OWN_KEY
    url_env: OWN_URL
    model_env: OWN_MODEL
    needs_key: true
    model: usual
    context_tokens: 8192
    body: { seed: 7 }
    assistant: { reasoning_content: "" }
    embedding_batch: 8
