# Every default. To change one, put the same key in ~/.config/ibid/config.yaml.

# --- The model. With no provider, base URL or `embedding`, nothing leaves the machine.

provider: null # a name from `providers` below
model: null # else the provider's default, else the first that the server lists
base_url: null # alone, it means any OpenAI-compatible server
api_key: null # else the provider's key variable
headers: null # names and values for each request to this server alone; hidden like the key
protocol: auto # native tool calls, text, or auto: native until the server refuses
small_model: null # true asks first with no tools; null is true below 7 billion parameters
temperature: null # sent only when set, because several models refuse it
reasoning_effort: null # such as none, low, medium or high; sent only when set
system_prompt: null # replaces prompts/system.md
mask_secrets: true # credentials leave the machine as masks, such as [secret:3f9a1c]
timeout_seconds: 300 # how long a server may stay silent; a CPU needs minutes for a long prompt

# --- Limits. A repository's own .ibid/config.yaml may set these, but not above your own.

input_limit: 20000 # characters in a question; 0 is no limit
max_steps: 10 # requests with tools, before the model must answer
max_edit_steps: 40 # the same where files may be changed; setting max_steps sets this too
context_tokens: null # the model's context window; else the server's, the provider's, or that of `custom`
max_files: 100000 # a larger tree is refused
max_file_bytes: 2000000 # a larger file is left out of the index
max_index_bytes: 400000000 # more text than this is refused

# --- Programs. One that you allow runs outside Deno's sandbox, with all your rights.

commands: [] # what a command may start with under --yes, such as [npm test, git diff]
command_seconds: 300 # the time limit of a command or a check
check: null # runs when the model says that an edit is done
max_repairs: 2 # how often a failed check goes back to the model
inferred_checks: # the first row that fits is in the overview, and is offered if there is no `check`
  - { file: deno.json, holding: '"test"', command: deno task test }
  - { file: deno.json, command: deno test }
  - { file: .rspec, command: bundle exec rspec }
  - { file: package.json, holding: '"test"', command: npm test }
  - { file: pyproject.toml, command: python3 -m pytest }
  - { file: go.mod, command: go test ./... }
  - { file: Cargo.toml, command: cargo test }
  - { file: pom.xml, command: mvn test }
  - { file: gradlew, command: ./gradlew test }
  - { file: Rakefile, holding: test, command: bundle exec rake test }
  - { file: composer.json, holding: '"test"', command: composer test }
  - { file: mix.exs, command: mix test }
  - { file: Package.swift, command: swift test }
  - { file: global.json, holding: '"sdk"', command: dotnet test }
  - { file: Makefile, holding: "test:", command: make test }
  - { file: Makefile, holding: "check:", command: make check }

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
keep_tracked: [dist/, build/, target/] # in these skipped folders, what git tracks is still seen
verify_ignore: [] # documents that `ibid verify FOLDER` leaves out, such as dated records

# --- Documents: from a file's extension to the command that prints it as text. [] turns a row off.
#
# {file} is its absolute path, and {script} is the bundled describe_data.py. A command with {part}
# is given that argument; for the others, ibid picks the part by `#` headings and form feeds.

converters:
  pdf: [pdftotext, -bbox-layout, -enc, UTF-8, "{file}", "-"]
  pdf.metadata: [pdfinfo, -enc, UTF-8, "{file}"]
  docx: [
    pandoc,
    --sandbox,
    --standalone,
    --from=docx,
    --track-changes=all,
    --to=markdown_strict-raw_html+pipe_tables+grid_tables+all_symbols_escapable+strikeout+footnotes+tex_math_dollars+bracketed_spans+yaml_metadata_block,
    --wrap=none,
    "{file}",
  ]
  html: &html [
    pandoc,
    --sandbox,
    --from=html,
    --to=markdown_strict-raw_html+pipe_tables+grid_tables+all_symbols_escapable+strikeout,
    --wrap=none,
    "{file}",
  ]
  htm: *html
  xlsx: [python3, -I, -c, "{script}", "{file}"]
  png: &image [tesseract, "{file}", stdout]
  jpg: *image
  jpeg: *image
  gif: *image
  webp: *image
  npy: &data [python3, -I, -c, "{script}", "{file}", "{part}"]
  npz: *data
  h5: *data
  hdf5: *data
  nc: *data
  mat: *data
  parquet: *data
  feather: *data
converter_seconds: 120

# --- An embedder and a reranker, to order hits by meaning. They get the repository's text too.
#
# embedding:
#   provider: ollama # or base_url, and api_key if the provider's variable is not set
#   model: embeddinggemma
#   query_prompt: "query: " # put before each query; else from `embedding_prompts`, and "" is none
#   document_prompt: "passage: " # the same for the repository's text
#   rerank_url: http://localhost:8081/v1/rerank # optional, with or without the lines above
#   rerank_model: bge-reranker

embedding: null
embedding_prompts: # what embedders were trained with; the first row with a part of the model's name is used
  - models: [embeddinggemma, embedding-gemma]
    query_prompt: "task: search result | query: "
    document_prompt: "title: none | text: "
  - models: [nomic-embed-text]
    query_prompt: "search_query: "
    document_prompt: "search_document: "
  - models: [qwen3-embedding]
    query_prompt: "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery:"
  - models: [mxbai-embed-large, bge-small-en, bge-base-en, bge-large-en]
    query_prompt: "Represent this sentence for searching relevant passages: "
  - models: [snowflake-arctic-embed2, arctic-embed-m-v2, arctic-embed-l-v2]
    query_prompt: "query: "

# --- Providers. A row of your own, or a field that you add to one of these, needs no code.
#
# base_url        the part before /chat/completions
# api             openai (chat completions, the default), responses, anthropic or ollama
# own_api         the api at this row's base_url, unless `api` is set
# other_ports     where else to look, if no server answers at base_url
# headers         added to each request to this row's base_url, and to no other
# key_env         the variable that holds the key; url_env and model_env likewise
# needs_key       whether to refuse to start without one; if not, the server is asked for its window
# is_local        whether a model of unknown size counts as small
# model           the default model
# context_tokens  the context window that ibid keeps within
# body            fields added to each request; null removes one of ibid's
# assistant       fields that each assistant turn must carry, if the model sent none
# embedding_batch how many texts one request may embed

providers:
  custom:
    context_tokens: 32768
    embedding_batch: 32
  openai:
    base_url: https://api.openai.com/v1
    own_api: responses
    key_env: OPENAI_API_KEY
    url_env: OPENAI_BASE_URL
    model_env: OPENAI_MODEL
    needs_key: true
    model: gpt-6-luna
    context_tokens: 128000
    embedding_batch: 256
  deepseek:
    base_url: https://api.deepseek.com
    key_env: DEEPSEEK_API_KEY
    needs_key: true
    model: deepseek-flash
    context_tokens: 128000
    assistant: { reasoning_content: "" }
  dashscope: # outside China, the host is dashscope-intl.aliyuncs.com, with its own keys
    base_url: https://dashscope.aliyuncs.com/compatible-mode/v1
    key_env: DASHSCOPE_API_KEY
    needs_key: true
    model: qwen3.8-flash
    context_tokens: 128000
    embedding_batch: 10
  moonshot: # in China, the host is api.moonshot.cn
    base_url: https://api.moonshot.ai/v1
    key_env: MOONSHOT_API_KEY
    needs_key: true
    model: kimi-k2.7-code
    context_tokens: 128000
    assistant: { reasoning_content: "." } # an empty one may be refused
  glm: # in China, https://open.bigmodel.cn/api/paas/v4
    base_url: https://api.z.ai/api/paas/v4
    key_env: ZAI_API_KEY
    needs_key: true
    model: glm-5.3-flash
    context_tokens: 128000
    embedding_batch: 64
  openrouter:
    base_url: https://openrouter.ai/api/v1
    key_env: OPENROUTER_API_KEY
    needs_key: true
    model: deepseek/deepseek-v4.1-flash
    context_tokens: 128000
  gemini:
    base_url: https://generativelanguage.googleapis.com/v1beta/openai
    key_env: GEMINI_API_KEY
    needs_key: true
    model: gemini-flash-latest
    context_tokens: 128000
    embedding_batch: 100
  anthropic:
    base_url: https://api.anthropic.com/v1
    own_api: anthropic
    key_env: ANTHROPIC_API_KEY
    needs_key: true
    model: claude-sonnet-5-5
    context_tokens: 128000
  ollama:
    base_url: http://localhost:11434
    api: ollama
    is_local: true
    key_env: OLLAMA_API_KEY
    url_env: OLLAMA_HOST
    context_tokens: 16384 # sent as num_ctx, so it decides how much memory the model takes
  llamacpp:
    base_url: http://localhost:8080/v1
    other_ports: [9931] # the default of newer builds
    key_env: LLAMA_API_KEY
    is_local: true
    context_tokens: 16384
  vllm:
    base_url: http://localhost:8000/v1
    key_env: VLLM_API_KEY
  lmstudio:
    base_url: http://localhost:1234/v1
    key_env: LM_API_TOKEN
    is_local: true
    context_tokens: 4096 # for a model that is not loaded yet; it loads one with this by default
