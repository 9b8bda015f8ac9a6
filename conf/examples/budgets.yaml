# Three services that share a WAN link and a database, however many proxies there are.
version: 1

routes:
  - {path: /video, backend: video}
  - {path: /images, backend: images}
  - {path: /reports, backend: reports}

budgets:
  wan: {limit: 100}  # Mbit/s; under load, the backends get equal parts of it
  database: {limit: 20, policy: priority}  # connections

backends:
  video:
    endpoints: [127.0.0.1:9001]
    uses: {wan: 10}
    allocation: {share: 2}  # twice the part of the link that each of the others gets
  images:
    endpoints: [127.0.0.1:9002]
    uses: {wan: 2.5, database: 0.5}  # a request takes both, or waits
  reports:
    endpoints: [127.0.0.1:9003]
    uses: {database: 4}
    allocation: {priority: 10, min: 1, max: 3}  # yields to images, but for one request
