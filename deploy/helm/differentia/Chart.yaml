apiVersion: v2
name: differentia
description: Medical-diagnosis inference over gRPC
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.27.0-0"
