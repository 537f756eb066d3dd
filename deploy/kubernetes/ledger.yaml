# Three ledgers on one NATS server. Set the image and --nats, or copy the probes, the drain and the
# volume into a manifest of your own. docs/guides/deploying.md explains the numbers.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  labels:
    app.kubernetes.io/name: ledger
spec:
  replicas: 3
  # More than the startup probe allows, or a rollout of slow starts is marked as failed.
  progressDeadlineSeconds: 2100
  selector:
    matchLabels:
      app.kubernetes.io/name: ledger
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ledger
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        prometheus.io/path: /metrics
    spec:
      # The drain delay, and the rest for a shutdown while NATS and the collector both hang.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        # A claimed volume belongs to root. With this the kubelet makes it writable for the pod.
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: ledger
          image: registry.example.com/ledger:1
          command: [ledger]
          args:
            - --id=$(POD_NAME)
            - --listen=:8080
            - --nats=nats://nats:4222
            - --data=/var/lib/ledger
            - --termination-log=/dev/termination-log
            - --drain-delay=10s
            - --gossip=[$(POD_IP)]:7946
            - --join=ledger-peers:7946
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            # It encrypts the gossip, by which the pods take turns to restart. It has 16 bytes or more.
            - name: NODEHEALTH_GOSSIP_KEY
              valueFrom:
                secretKeyRef:
                  name: ledger
                  key: gossip-key
            # It guards the diagnostics and the operators' routes. The pod does not start without the Secret.
            - name: NODEHEALTH_TOKEN
              valueFrom:
                secretKeyRef:
                  name: ledger
                  key: token
          ports:
            - name: http
              containerPort: 8080
            - name: gossip-tcp
              containerPort: 7946
            - name: gossip-udp
              containerPort: 7946
              protocol: UDP

          # Passes once the node is RUNNING, even with its stores away. The start may take periodSeconds times
          # failureThreshold, here 30 minutes. Allow at least three times your slowest start, such as a replay of
          # the whole log: a pod that is killed while it starts never gets further. A fast start loses nothing.
          startupProbe:
            httpGet:
              path: /startupz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 900
          # With Proto.Actor's Kubernetes cluster provider, use /readyz/node. That provider drops a pod
          # that is unready, for good, so a store outage would otherwise cost the cluster every member.
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 3
            timeoutSeconds: 2
            failureThreshold: 3
          # The runtime has waited out stallTimeout before this fails. The retries are for a process
          # that is too busy to answer, and give Prometheus time to see the failure.
          livenessProbe:
            httpGet:
              path: /livez
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 4

          # A stall or a fatal error leaves its cause in the file. A crash leaves it in the log.
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: data
              mountPath: /var/lib/ledger
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        # For the post-mortem folder. It outlives a restart of the container, but not the pod.
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: ledger
  labels:
    app.kubernetes.io/name: ledger
spec:
  selector:
    app.kubernetes.io/name: ledger
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ledger
  labels:
    app.kubernetes.io/name: ledger
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ledger
  maxUnavailable: 1
  # A store outage makes every pod unready, which would otherwise block the drain of their machines.
  unhealthyPodEvictionPolicy: AlwaysAllow
---
# Headless, so that its name gives the address of every pod.
apiVersion: v1
kind: Service
metadata:
  name: ledger-peers
  labels:
    app.kubernetes.io/name: ledger
spec:
  clusterIP: None
  # Peers must find each other while they start, and through an outage that makes them all unready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: ledger
  ports:
    - name: gossip-tcp
      port: 7946
      targetPort: gossip-tcp
    - name: gossip-udp
      port: 7946
      targetPort: gossip-udp
      protocol: UDP
