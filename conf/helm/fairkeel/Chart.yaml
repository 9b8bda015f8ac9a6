apiVersion: v2
name: fairkeel
description: An ingress proxy for services whose requests differ widely in cost
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
