- name: demo::negated
  depends:
    - name: aten::neg
