# Make minilm.gguf first, with Hugging Face's `hf` and a running Ollama:
#   hf download sentence-transformers/all-MiniLM-L6-v2 --include '*.json' --include model.safetensors --local-dir minilm
#   rm -r minilm/1_Pooling && echo '[]' > minilm/modules.json    # Ollama misreads subfolders; params names the pooling
#   echo 'FROM ./minilm' > Modelfile && ollama create minilm
#   cp "$(ollama show --modelfile minilm | sed -n 's/^FROM //p')" minilm.gguf
name: minilm
question: How many more embeddings a second does batching give?

deployments:
  - name: minilm
    model: ./minilm.gguf
    framework: llama.cpp
    context: 512
    params: { pooling: mean }

workloads:
  - modality: embedding
    isl: [32, 256]
    batch: [1, 8]
    requests: 20

success:
  - errorRate == 0
