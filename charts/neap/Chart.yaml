apiVersion: v2
name: neap
description: A Kubernetes node autoscaler that buys the cheapest machines for pending pods.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.30.0-0'
