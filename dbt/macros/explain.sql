{# dbt says only that a check failed, so this prints the `warning` of each row of the query. It runs
   nothing while dbt only parses or compiles. #}
{% macro explain(relation, query) %}
  {% if execute and flags.WHICH in ('build', 'test', 'retry', 'freshness') %}
    {% for row in run_query(query) %}
      {% set message = relation.schema ~ '.' ~ relation.identifier ~ ' is '
          ~ (row['status'] or 'of unknown freshness') ~ '. ' ~ (row['warning'] or '') %}
      {# An owner or a name must not start a line of the log, or steer a terminal. #}
      {% do log(modules.re.sub('[\\x00-\\x1f\\x7f-\\x9f\\u2028-\\u202e\\u2066-\\u2069]', '?', message), info=true) %}
    {% endfor %}
  {% endif %}
{% endmacro %}
