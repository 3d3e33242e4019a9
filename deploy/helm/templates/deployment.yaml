{{- $server := include "freshberg.server" . | fromJson -}}
{{- $scheme := include "freshberg.scheme" . | upper -}}
{{- $stopSeconds := add .Values.shutdown.delaySeconds .Values.shutdown.graceSeconds -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "freshberg.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- /* Ten minutes are Kubernetes's default, which is left for scheduling and for the pull. */}}
  progressDeadlineSeconds: {{ add $stopSeconds .Values.probes.startupSeconds 600 }}
  strategy:
    {{- if eq (.Values.upgrade.rollTo | default "") (include "freshberg.imageVersion" .) }}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "freshberg.selector" . | nindent 6 }}
  template:
    metadata:
      {{- /* No label names the chart's version, which would stop the servers for every new chart. */}}
      {{- $labels := include "freshberg.selector" . | fromYaml }}
      {{- if include "freshberg.hasAzureIdentity" . }}
        {{- $_ := set $labels "azure.workload.identity/use" "true" }}
      {{- end }}
      labels:
        {{- merge $labels (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- /* A server reads its file once, and a pod gets its identity when it is made. */}}
      {{- $checksum := print (toJson $server.config) (include "freshberg.identity" .) | sha256sum }}
      annotations:
        {{- merge (dict "checksum/config" $checksum) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "freshberg.serviceAccount" . | quote }}
      {{- /* The server never calls Kubernetes. The clouds' webhooks mount tokens of their own. */}}
      automountServiceAccountToken: false
      {{- /* Services would set FRESHBERG_PORT and the like, and the server reads that prefix. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ $stopSeconds }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
        {{- range $field, $id := .Values.podSecurityContext }}
        {{- if $id }}
        {{ $field }}: {{ int64 $id }}
        {{- end }}
        {{- end }}
      containers:
        - name: freshberg
          image: {{ include "freshberg.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [freshberg]
          args:
            - serve
            - --config=/etc/freshberg/freshberg.yaml
            {{- /* The image sets FRESHBERG_LISTEN, which would beat the file. */}}
            - {{ printf "--listen=%s:%d" .Values.listen.address (int .Values.listen.port) | quote }}
          env:
            {{- range $name, $value := $server.env }}
            - name: {{ quote $name }}
              {{- if kindIs "string" $value }}
              {{- /* Kubernetes expands $(NAME), and reads $$ as $. */}}
              value: {{ replace "$" "$$" $value | toJson }}
              {{- else }}
              valueFrom:
                {{ if $value.secret }}secretKeyRef{{ else }}configMapKeyRef{{ end }}:
                  name: {{ $value.secret | default $value.configMap | quote }}
                  key: {{ quote $value.key }}
              {{- end }}
            {{- end }}
          ports:
            - name: api
              containerPort: {{ .Values.listen.port }}
          {{- /* The port is open during a migration, so only an answer shows that a start is over. */}}
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div (add1 .Values.probes.startupSeconds) 2 }}
          {{- /* Not /readyz: a restart does not bring a database back. */}}
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: {{ .Values.probes.readinessPath }}, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          {{- with .Values.shutdown.delaySeconds }}
          lifecycle:
            preStop:
              sleep:
                seconds: {{ int . }}
          {{- end }}
          {{- /* A server that cannot start says why in its last lines. */}}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            {{- /* With a subPath, a renewed certificate would never arrive. */}}
            - {name: config, mountPath: /etc/freshberg, readOnly: true}
            {{- /* The server writes no file. This is for `freshberg backup`. */}}
            - {name: tmp, mountPath: /tmp}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          projected:
            defaultMode: 288 {{- /* 0440, which YAML's versions read differently. */}}
            sources:
              - configMap:
                  name: {{ include "freshberg.name" . | quote }}
              {{- range $path, $file := $server.files }}
              - {{ if $file.secret }}secret{{ else }}configMap{{ end }}:
                  name: {{ $file.secret | default $file.configMap | quote }}
                  items:
                    - {key: {{ quote $file.key }}, path: {{ quote $path }}}
              {{- end }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "freshberg.selector" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
