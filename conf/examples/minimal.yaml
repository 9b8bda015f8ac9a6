# Every request goes to whichever of these two endpoints is less busy.
version: 1
routes:
  - backend: app
backends:
  app:
    endpoints:
      - 127.0.0.1:9001
      - 127.0.0.1:9002
