apiVersion: v1
kind: Pod
metadata:
  name: web-b454584c4-qvk55
  generateName: web-b454584c4-
  namespace: default
  uid: 1161a2d7-6440-48ff-b818-3cf3597e0835
  generation: 1
  creationTimestamp: "2026-12-31T15:48:50Z"
  labels:
    app: web
    pod-template-hash: b454584c4
  annotations:
    controller.kubernetes.io/pod-deletion-cost: "-1"
    neap.sh/pod-deletion-cost: "-1"
  ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: web-b454584c4
      uid: 673004e7-6159-4f96-aea4-84f9f4aa74a0
      controller: true
      blockOwnerDeletion: true
spec:
  volumes:
    - name: kube-api-access-c2tpd
      projected:
        sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              name: kube-root-ca.crt
              items:
                - key: ca.crt
                  path: ca.crt
          - downwardAPI:
              items:
                - path: namespace
                  fieldRef:
                    apiVersion: v1
                    fieldPath: metadata.namespace
        defaultMode: 420
  containers:
    - name: main
      image: web
      resources:
        requests:
          cpu: 400m
      volumeMounts:
        - name: kube-api-access-c2tpd
          readOnly: true
          mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 5
  dnsPolicy: ClusterFirst
  nodeSelector:
    neap.sh/profile: general
  serviceAccountName: default
  serviceAccount: default
  nodeName: ip-10-0-0-16.ec2.internal
  securityContext: {}
  schedulerName: default-scheduler
  tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
