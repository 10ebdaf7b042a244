import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import { require } from 'tsx/cjs/api';
import typescript from 'typescript-eslint';

const { importDirection } = require('./scripts/checks/import-direction.ts', import.meta.url);

export default defineConfig(
  globalIgnores(['dist', 'src/database/generated', 'src/database/mysql/generated']),
  js.configs.recommended,
  typescript.configs.strict,
  {
    rules: {
      eqeqeq: ['error', 'smart'],
      // TypeScript, or else running the file, finds these without a list of globals.
      'no-undef': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  {
    files: ['{src,scripts,bench}/**/*.{ts,mts}'],
    extends: [typescript.configs.strictTypeCheckedOnly],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      'max-lines': ['error', 300],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowAny: false, allowNullish: false }],
    },
  },
  { files: ['**/*.{js,cjs}'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    files: ['src/**/*.{ts,mts}'],
    plugins: { layout: { rules: { 'import-direction': importDirection } } },
    rules: { 'layout/import-direction': 'error' },
  },
  {
    files: ['test/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            'MemberExpression[object.name=/^(test|it|describe)$/][property.name=/^(only|skip|todo)$/]',
          message: 'Every test runs.',
        },
      ],
    },
  },
);
