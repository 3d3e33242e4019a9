apiVersion: v2
name: freshberg
description: An Apache Iceberg REST catalog that says whether a table can be trusted right now
type: application
version: 0.2.0
appVersion: 0.2.0
# The first release in which a pod's `preStop` may be a `sleep`.
kubeVersion: ">=1.30.0-0"
