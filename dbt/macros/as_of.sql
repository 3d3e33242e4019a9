{# For `loaded_at_query`: when the source last got new data. dbt takes null for infinitely old. #}
{% macro as_of(relation) %}
  {%- set contract = freshberg.contract(relation) -%}
  {%- do freshberg.explain(relation, 'select * from (' ~ contract ~ ') as contract where as_of is null') -%}
  select case when count(as_of) = count(*) then min(as_of) end as as_of
  from ({{ contract }}) as contract
{% endmacro %}
