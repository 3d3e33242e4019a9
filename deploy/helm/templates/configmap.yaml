{{- $server := include "freshberg.server" . | fromJson -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "freshberg.metadata" (dict "root" .) | nindent 2 }}
data:
  freshberg.yaml: |
    {{- toYaml $server.config | nindent 4 }}
