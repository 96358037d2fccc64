name: minilm
question: How many more embeddings a second does batching give?

deployments:
  - model: sentence-transformers/all-MiniLM-L6-v2
    framework: llama.cpp
    context: 512

workloads:
  - modality: embedding
    isl: [32, 256]
    batch: [1, 16]
    requests: 20

success:
  - errorRate == 0
