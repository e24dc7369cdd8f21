// A real llama model with no attention, so that its next token depends only on the last one. The end of a prompt thus
// picks the reply, while the server's own templates, grammars, tool parsing and streaming all run. Other text takes one
// token a byte.
import { toGguf } from './gguf.js';

const END = '<|im_end|>';
const promptEndingIn = (text) => `${text}${END}\n<|im_start|>assistant\n`;

const GREETING = ['Good', ' morning.', END];
/** Each token is followed by the next. Any token that is not here is followed by the greeting. */
const SCRIPTS = [
  GREETING,
  [
    promptEndingIn('#call'),
    '<tool_call>',
    '\n{"name": "lookup", "arguments": ',
    '{"key": "colour"}}\n',
    '</tool_call>',
    END,
  ],
  [promptEndingIn('#think'), '<think>', 'I should look.', '</think>', '<tool_call>'],
  [promptEndingIn('</tool_response>'), 'Looked', ' it up.', END],
  [
    promptEndingIn('#structured'),
    '<tool_call>\n{"name": "structured_output", "arguments": {"code": "AB-1"}}\n',
    '</tool_call>',
  ],
  [promptEndingIn('#fenced'), '```json\n', '{"code": "AB-1"}', '\n```', END],
  [promptEndingIn('#endless'), ' on', ' and', ' on'],
];

const JINJA = [
  "{%- if tools %}{{- '<|im_start|>system\\n<tools>\\n' }}",
  "{%- for tool in tools %}{{- tool | tojson }}{{- '\\n' }}{%- endfor %}{{- '</tools><|im_end|>\\n' }}{%- endif %}",
  '{%- for message in messages %}',
  "{%- if message.role == 'tool' %}{{- '<|im_start|>user\\n<tool_response>\\n' + message.content + '\\n</tool_response>' }}",
  "{%- else %}{{- '<|im_start|>' + message.role + '\\n' }}",
  "{%- if message.reasoning_content %}{{- '<think>' + message.reasoning_content + '</think>' }}{%- endif %}",
  "{{- message.content or '' }}",
  '{%- for call in message.tool_calls or [] %}',
  `{{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' }}`,
  "{{- call.function.arguments | tojson }}{{- '}\\n</tool_call>' }}",
  "{%- endfor %}{%- endif %}{{- '<|im_end|>\\n' }}{%- endfor %}",
  "{%- if add_generation_prompt %}{{- '<|im_start|>assistant\\n' }}{%- endif %}",
].join('');

/** The same chat format, as a Go template for Ollama. */
export const OLLAMA_TEMPLATE = [
  `{{ if .Tools }}<|im_start|>system\n{{ range .Tools }}{{ .Function }}\n{{ end }}${END}\n{{ end }}`,
  '{{ range .Messages }}',
  '{{ if eq .Role "tool" }}<|im_start|>user\n<tool_response>{{ .Content }}</tool_response>',
  '{{ else }}<|im_start|>{{ .Role }}\n{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}',
  '{{ if .ToolCalls }}<tool_call>\n{{ range .ToolCalls }}',
  '{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}\n{{ end }}</tool_call>{{ end }}',
  `{{ end }}${END}\n{{ end }}<|im_start|>assistant\n`,
].join('');

const WIDTH = 64;
const TOKEN_TYPES = { normal: 1, unknown: 2, control: 3, userDefined: 4, byte: 6 };

export function scriptedModel() {
  const vocabulary = new Map([['<unk>', TOKEN_TYPES.unknown]]);
  for (const token of ['<s>', END, '<|im_start|>']) vocabulary.set(token, TOKEN_TYPES.control);
  for (let byte = 0; byte < 256; byte++) {
    vocabulary.set(`<0x${Buffer.of(byte).toString('hex').toUpperCase()}>`, TOKEN_TYPES.byte);
  }
  vocabulary.set('▁', TOKEN_TYPES.normal);
  for (const token of SCRIPTS.flat()) if (!vocabulary.has(token)) vocabulary.set(token, TOKEN_TYPES.userDefined);
  const tokens = [...vocabulary.keys()];

  // Each dimension stands for one rule. A token lights its rule's, and the output layer maps that to the next token.
  const rules = [
    [undefined, GREETING[0]],
    ...SCRIPTS.flatMap((script) => script.slice(1).map((next, index) => [script[index], next])),
  ];
  const row = (weightAt) => Array.from({ length: WIDTH }, (_, dimension) => weightAt(dimension));
  const ruleOf = (token) =>
    Math.max(
      0,
      rules.findIndex(([last]) => last === token),
    );
  const zeros = row(() => row(() => 0));
  const ones = row(() => 1);

  const metadata = {
    'general.architecture': ['string', 'llama'],
    'llama.context_length': ['uint32', 65_536],
    'llama.block_count': ['uint32', 1],
    'llama.embedding_length': ['uint32', WIDTH],
    'llama.feed_forward_length': ['uint32', WIDTH],
    'llama.attention.head_count': ['uint32', 1],
    'llama.attention.head_count_kv': ['uint32', 1],
    'llama.attention.layer_norm_rms_epsilon': ['float32', 1e-5],
    'tokenizer.chat_template': ['string', JINJA],
    'tokenizer.ggml.model': ['string', 'llama'],
    'tokenizer.ggml.tokens': ['string', tokens],
    'tokenizer.ggml.token_type': ['int32', [...vocabulary.values()]],
    'tokenizer.ggml.scores': ['float32', tokens.map(() => 0)],
    'tokenizer.ggml.eos_token_id': ['uint32', tokens.indexOf(END)],
    'tokenizer.ggml.add_bos_token': ['bool', false],
    'tokenizer.ggml.add_space_prefix': ['bool', false],
  };
  const tensors = {
    'token_embd.weight': tokens.map((token) => row((dimension) => Number(dimension === ruleOf(token)))),
    'output.weight': tokens.map((token) => row((dimension) => (rules[dimension]?.[1] === token ? 8 : 0))),
    'output_norm.weight': ones,
    'blk.0.attn_norm.weight': ones,
    'blk.0.ffn_norm.weight': ones,
  };
  for (const part of ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down']) {
    tensors[`blk.0.${part}.weight`] = zeros;
  }
  return toGguf(metadata, tensors);
}
