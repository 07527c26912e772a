# Three shards of one batch, each with its own cap of $5. A pod that is lost is
# started again, and goes on from the results on the volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: blitz-batch
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimitPerIndex: 2
  # A bad line or a spent cap does not get better with another try.
  podFailurePolicy:
    rules:
      - action: FailIndex
        onExitCodes:
          operator: In
          values: [2, 3]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
        fsGroup: 1000
      containers:
        - name: blitz
          # Built from Blitz's Dockerfile, with your project in /workspace.
          image: registry.example/project-with-blitz:1
          workingDir: /workspace
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          command:
            - bash
            - -c
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              exec blitz batch tasks.jsonl --shard "$shard/3" --jobs 8 --max-cost-usd 5 --output "$RESULTS/$shard.jsonl"
          env:
            - name: RESULTS
              value: /results
            - name: ANTHROPIC_API_KEY
              valueFrom:
                secretKeyRef: { name: blitz, key: anthropic-api-key }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        # The claim must be ReadWriteMany if the pods can land on different nodes.
        - name: results
          persistentVolumeClaim: { claimName: blitz-results }
