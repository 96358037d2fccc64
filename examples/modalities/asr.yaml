# Needs: pip install torch transformers. Run ./speak.sh first, which makes the clips with espeak-ng.
name: whisper-tiny
question: Does Whisper tiny transcribe faster than real time, and how well?

deployments:
  - model: openai/whisper-tiny
    framework: custom
    command: [python3, whisper.py, '{{model}}', --host, '{{host}}', --port, '{{port}}']

workloads:
  - modality: asr
    dataset: clips
    body: { language: en }

success:
  - errorRate == 0
