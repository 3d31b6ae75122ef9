interface ChatMessage {
    readonly id: string;
    readonly role: string;
    readonly parts: readonly object[];
}
export interface FollowedChat<Message extends ChatMessage> {
    readonly setMessages: (change: (messages: Message[]) => Message[]) => void;
    readonly resumeStream: () => Promise<void>;
    readonly clearError: () => void;
}
export interface FollowChatOptions {
    readonly api: string;
    readonly token: string;
    readonly onSessionEnd?: () => void;
}
export declare function confirmationsAreAnswered({ messages }: {
    messages: readonly ChatMessage[];
}): boolean;
export declare function followChat<Message extends ChatMessage>(chat: FollowedChat<Message>, options: FollowChatOptions): () => void;
export {};
