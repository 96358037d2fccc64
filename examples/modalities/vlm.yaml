# Needs: pip install torch torchvision transformers pillow
name: smolvlm
question: What does a second image add to the time of an answer?

deployments:
  - model: HuggingFaceTB/SmolVLM-256M-Instruct
    framework: custom
    command: [python3, vision.py, '{{model}}', --host, '{{host}}', --port, '{{port}}']

workloads:
  - modality: vlm
    images: { size: 512x512, format: jpeg, count: [1, 2] }
    isl: 32
    osl: 8
    requests: 4
    streaming: false

success:
  - errorRate == 0
