{{- if .Values.serviceAccount.create -}}
{{- $name := include "freshberg.serviceAccount" . -}}
{{- $annotations := include "freshberg.identity" . | fromYaml -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "freshberg.metadata" (dict "root" . "name" $name "annotations" $annotations) | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
