site_name: spinup
site_dir: build/site
strict: true
use_directory_urls: false
extra_css: [site.css]
hooks: [tools/site_hooks.py]
theme:
  name: material
  font: false  # so that the site needs no network
  features: [navigation.sections, content.code.copy]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight
  - toc: {permalink: true}
nav:
  - Start here: index.md
  - Methods:
      - Which to choose: methods/index.md
      - VPG: methods/vpg.md
      - TRPO: methods/trpo.md
      - PPO: methods/ppo.md
      - Recurrent PPO: methods/recurrent_ppo.md
      - DDPG: methods/ddpg.md
      - TD3: methods/td3.md
      - SAC: methods/sac.md
      - SOP: methods/sop.md
      - CrossQ: methods/crossq.md
      - TQC: methods/tqc.md
      - TD7: methods/td7.md
      - DQN: methods/dqn.md
  - Guides:
      - guides/own-environment.md
      - guides/goal-environment.md
      - guides/images.md
      - guides/memory.md
      - guides/masks.md
      - guides/vector-environments.md
      - guides/real-robot.md
      - guides/demonstrations.md
      - guides/tuning.md
      - guides/tracking.md
      - guides/own-networks.md
      - guides/new-method.md
      - guides/not-learning.md
  - Topics:
      - training.md
      - replay.md
      - runs.md
      - experiments.md
      - how-a-step-flows.md
  - Coming from:
      - Spinning Up: spinning-up.md
      - Stable-Baselines3: stable-baselines3.md
  - Results:
      - benchmarks.md
      - measurements.md
  - Reference:
      - reference/python.md
      - reference/settings.md
      - reference/log.md
      - reference/run-folder.md
      - reference/glossary.md
