apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: neap-dispatcher
  annotations: { neap.sh/term: '7' }
spec:
  holderIdentity: dispatcher-a
  leaseDurationSeconds: 20
  renewTime: 2026-12-01T12:00:00.000000Z
  acquireTime: 2026-12-01T12:00:00.000000Z
