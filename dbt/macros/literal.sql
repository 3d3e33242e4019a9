{# Text as a SQL string. #}
{% macro literal(text) -%}
  {{ adapter.dispatch('literal', 'freshberg')(text) }}
{%- endmacro %}


{% macro default__literal(text) -%}
  '{{ text | replace("'", "''") }}'
{%- endmacro %}


{% macro spark__literal(text) -%}
  '{{ text | replace("\\", "\\\\") | replace("'", "\\'") }}'
{%- endmacro %}
