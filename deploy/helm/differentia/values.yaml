image:
  # Build deploy/Dockerfile, and push it to a registry of your own.
  repository: ""
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# The chart names Secrets that you create, so no password passes through Helm's release records.
database:
  # Key `url`: a postgresql:// URL, whose role need only read.
  secretName: differentia-database
  # Key `ca.crt`: the authority of the database's certificate, for a URL with ?sslmode=verify-full.
  caSecretName: ""
migration:
  enabled: true
  # Key `url`: the role that owns the tables. Default: database.secretName.
  secretName: ""

tls:
  # Keys `tls.crt` and `tls.key`.
  secretName: differentia-tls
  # Key `ca.crt`. Setting it turns on mutual TLS.
  clientCaSecretName: ""
tokens:
  # Key `hashes`: the file that `differentia token` keeps.
  secretName: differentia-tokens
# Allows the names above to be empty, where a service mesh encrypts and authenticates instead.
insecure: false

# JSON and the page on port 8080, under the same TLS and tokens.
http:
  enabled: false

replicas: 2 # without autoscaling
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  targetCpuPercent: 70
disruptionBudget:
  maxUnavailable: 1

resources:
  requests: { cpu: "2", memory: 3Gi }
  limits: { cpu: "2", memory: 3Gi }

# Each becomes a DIFFERENTIA_* variable. Keep these three in step with the limits above.
settings:
  CONCURRENCY: 4
  EXACT_MEMORY: 1024
  CACHE_MEMORY: 1024
  DRAIN_DELAY: 5
  DRAIN_TIMEOUT: 20

# A ServiceMonitor, and alert-rules.yaml as a PrometheusRule. They need the Prometheus Operator.
alerts:
  enabled: false
  # By which your Prometheus selects them, such as `release: kube-prometheus-stack`.
  labels: {}

podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "9464"
nodeSelector: {}
tolerations: []
affinity: {}
