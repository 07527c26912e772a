# Kubernetes keeps the schedule, and the hash pins the worker, so the pod needs no
# state. For a daily cap and a record of runs, put BLITZ_HOME on a volume.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: blitz-stale-docs
spec:
  schedule: "30 6 * * 1-5"
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # Each try would have a cap of its own.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: blitz
              # Built from Blitz's Dockerfile, with your project in /workspace.
              image: registry.example/project-with-blitz:1
              workingDir: /workspace
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
              command:
                - blitz
                - workers
                - run
                - stale-docs
                # From: blitz workers show stale-docs
                - --expect-hash=3c278550f0087f40aeefe18d8e3ee626e0764e33807fa2fb946a38eb7313a69a
              env:
                - name: ANTHROPIC_API_KEY
                  valueFrom:
                    secretKeyRef: { name: blitz, key: anthropic-api-key }
                - name: BLITZ_WORKERS_NOTIFY_URL
                  valueFrom:
                    secretKeyRef: { name: blitz, key: notify-url, optional: true }
              resources:
                requests: { cpu: 250m, memory: 128Mi }
