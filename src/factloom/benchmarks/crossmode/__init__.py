"""Zhou and Zhang: is knowledge learned in one style of text there in another?"""
